"""A generation's file from one host to another.

The receiver asks for one small piece at a time. Sent as one reliable message, a file overruns a
slow link, and is then sent again and again.
"""

import time
import zlib
from array import array

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import BaseModel, Field
from std_msgs.msg import MultiArrayDimension, UInt8MultiArray

from l2r_planner.ros import names, qos
from l2r_planner.ros.node import GraphNode
from l2r_planner.ros.records import pack, unpack

MAX_BYTES = 200_000_000
_PIECE_BYTES, _AGAIN_S = 16_000, 0.25


class OfferRecord(BaseModel):
    checksum: int
    size: int = Field(gt=0, le=MAX_BYTES)


class RequestRecord(BaseModel):
    checksum: int
    offset: int = Field(ge=0, le=MAX_BYTES)


class Sender:
    def __init__(self, node: GraphNode) -> None:
        self._node, self._data, self._checksum = node, b"", -1
        self._offers = node.create_publisher(DiagnosticArray, names.GENERATION_OFFER, qos.LATCHED)
        self._pieces = node.create_publisher(UInt8MultiArray, names.GENERATION_PIECE, qos.LOSSY)
        node.listen(DiagnosticArray, names.GENERATION_REQUEST, self._on_request, qos.LOSSY)

    def offer(self, data: bytes) -> None:
        self._data, self._checksum = data, zlib.crc32(data)
        offer = OfferRecord.model_construct(checksum=self._checksum, size=len(data))
        self._offers.publish(pack(offer, self._node.now_ns()))

    def _on_request(self, message: DiagnosticArray) -> None:
        request = unpack(RequestRecord, message)
        if request.checksum == self._checksum:
            piece = UInt8MultiArray(
                data=array("B", self._data[request.offset : request.offset + _PIECE_BYTES])
            )
            piece.layout.dim = [MultiArrayDimension(label=_label(request))]
            self._pieces.publish(piece)


class Receiver:
    """`held` is the file that it has already, and need not fetch."""

    def __init__(self, node: GraphNode, held: bytes) -> None:
        self._node, self._held = node, zlib.crc32(held)
        self.parcel: bytes | None = None
        """The last that has arrived whole."""
        self._offer: OfferRecord | None = None
        self._data, self._asked_s = bytearray(), 0.0
        self._requests = node.create_publisher(DiagnosticArray, names.GENERATION_REQUEST, qos.LOSSY)
        node.listen(UInt8MultiArray, names.GENERATION_PIECE, self._on_piece, qos.LOSSY)
        node.listen(DiagnosticArray, names.GENERATION_OFFER, self._on_offer, qos.LATCHED)
        node.every(_AGAIN_S / 2, self._ask_again)

    def _wanted(self) -> RequestRecord | None:
        offer = self._offer
        return RequestRecord(checksum=offer.checksum, offset=len(self._data)) if offer else None

    def _on_offer(self, message: DiagnosticArray) -> None:
        offer = unpack(OfferRecord, message)
        if offer != self._offer:
            self._offer, self._data = offer if offer.checksum != self._held else None, bytearray()

    def _on_piece(self, piece: UInt8MultiArray) -> None:
        offer, wanted = self._offer, self._wanted()
        if not (offer and wanted and [dim.label for dim in piece.layout.dim] == [_label(wanted)]):
            return
        self._data += piece.data
        if len(self._data) >= offer.size:
            if zlib.crc32(self._data) == offer.checksum:
                self.parcel, self._held, self._offer = bytes(self._data), offer.checksum, None
            self._data = bytearray()
        self._ask()

    def _ask_again(self) -> None:
        if time.monotonic() - self._asked_s > _AGAIN_S:
            self._ask()

    def _ask(self) -> None:
        if wanted := self._wanted():
            self._asked_s = time.monotonic()
            self._requests.publish(pack(wanted, self._node.now_ns()))


def _label(request: RequestRecord) -> str:
    return f"{request.checksum}+{request.offset}"

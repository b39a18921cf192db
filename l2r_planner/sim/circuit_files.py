"""Circuit files: TUM and F1TENTH centre lines (CSV) and Learn-to-Race maps (JSON)."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np
import scipy

from l2r_planner.core.errors import CircuitError
from l2r_planner.core.types import Floats
from l2r_planner.sim.circuit import MIN_POINTS, Circuit, left_normals

MAX_FILE_BYTES = 20_000_000
COLUMNS = ("x_m", "y_m", "w_tr_right_m", "w_tr_left_m")
_HEADINGS = {re.sub("[^a-z]", "", name): name for name in COLUMNS}
_HEADINGS |= {key.removesuffix("m"): name for key, name in _HEADINGS.items()}


def read_circuit(path: Path) -> Circuit:
    """Read a circuit file; a name that ends in `.json` is a Learn-to-Race map."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CircuitError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CircuitError(f"{path} is not UTF-8 text; save it as UTF-8 CSV or JSON") from error
    except OSError as error:
        raise CircuitError(f"cannot read {path}: {error.strerror}") from error
    parse = _parse_l2r if path.suffix.lower() == ".json" else _parse_csv
    return Circuit.from_points(str(path), *parse(text, path))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _parse_csv(text: str, path: Path) -> tuple[Floats, Floats, Floats]:
    lines = text.splitlines()
    filled = [line for line in lines if line.strip()]
    middle = filled[len(filled) // 2] if filled else ""
    separator = next((mark for mark in ";\t|," if mark in middle), " ")
    places: list[int] | None = None
    rows: list[list[float]] = []
    for number, line in enumerate(lines, start=1):
        try:
            cells = _cells(line.lstrip("# "), separator)
        except csv.Error as error:
            raise CircuitError(f"{path}, line {number} is not CSV: {error}") from error
        names = [_HEADINGS.get(re.sub("[^a-z]", "", cell.lower())) for cell in cells]
        if COLUMNS[0] in names and COLUMNS[1] in names:
            unclear = [name for name in COLUMNS if names.count(name) != 1]
            if unclear:
                raise CircuitError(
                    f"{path}, line {number}: the header must name {' and '.join(unclear)} once; "
                    f"a circuit has the columns {', '.join(COLUMNS)}"
                )
            places = [names.index(name) for name in COLUMNS]
            continue
        values = [_number(cell) for cell in cells]
        numbers = sum(value is not None for value in values)
        # A row that begins with a spreadsheet's error, such as #REF!, is no comment.
        is_comment = line.lstrip().startswith("#") and not (numbers >= 3 and values[0] is None)
        is_title = not rows and numbers < 2
        if is_comment or is_title or not any(cells):
            continue
        if places is None:
            values = [value for value, cell in zip(values, cells, strict=True) if cell]
        wanted = values if places is None else [values[i] for i in places if i < len(values)]
        row = [value for value in wanted if value is not None and math.isfinite(value)]
        if len(row) != len(COLUMNS) or len(wanted) != len(COLUMNS):
            raise CircuitError(
                f"{path}, line {number}: expected the four finite numbers {', '.join(COLUMNS)}, "
                f"found {line.strip()[:80]!r}"
            )
        rows.append(row)
    if not rows:
        raise CircuitError(f"{path} has no points; each row needs {', '.join(COLUMNS)}")
    table = np.array(rows)
    return table[:, :2], table[:, 3], table[:, 2]


def _parse_l2r(text: str, path: Path) -> tuple[Floats, Floats, Floats]:
    try:
        document = {key.lower(): value for key, value in json.loads(text).items()}
        centre, *edges = (np.array(document[key], float) for key in ("centre", "inside", "outside"))
    except json.JSONDecodeError as error:
        raise CircuitError(f"{path} is not valid JSON: {error}") from error
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise CircuitError(
            f"{path} is not a Learn-to-Race map: it needs Centre, Inside and Outside, "
            "each a list of [x, y]"
        ) from error
    for line in (centre, *edges):
        if line.shape[1:] != (2,) or len(line) < MIN_POINTS or not np.isfinite(line).all():
            raise CircuitError(
                f"{path}: Centre, Inside and Outside each need {MIN_POINTS} or more finite [x, y]"
            )
    right_m, left_m = sorted((_offsets(centre, edge) for edge in edges), key=np.nanmedian)
    # The surveyed centre jitters by centimetres, which at its spacing reads as sharp curvature.
    steps_m = np.hypot(*np.diff(centre, axis=0).T)
    if 0 < np.median(steps_m) < 1 and np.hypot(*(centre[0] - centre[-1])) < 2:
        centre = scipy.ndimage.gaussian_filter1d(
            centre, 1 / np.median(steps_m), axis=0, mode="wrap"
        )
    return centre, left_m, -right_m


def _offsets(centre: Floats, edge: Floats) -> Floats:
    """How far to the left of each centre point an edge passes."""
    nearest = edge[scipy.spatial.KDTree(edge).query(centre)[1]]
    with np.errstate(invalid="ignore"):
        return ((nearest - centre) * left_normals(centre)).sum(axis=1)

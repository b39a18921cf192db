"""Folders and archives, as people hand them over."""

import re
import shutil
import tarfile
import zipfile
from lzma import LZMAError
from pathlib import Path
from zlib import error as ZlibError

from l2r_planner.core.errors import LogError, OutputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".zip")
_SPARE_BYTES = 2**28


def listed(folder: Path) -> list[Path]:
    """With numbers in order of their value, and without hidden files, such as macOS leaves."""

    def order(path: Path) -> list[str | int]:
        parts = re.split(r"([0-9]+)", path.name)
        return [int(part) if at % 2 else part for at, part in enumerate(parts)]

    return sorted(
        (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))), key=order
    )


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in listed(folder) if path.suffix.lower() in PICTURE_SUFFIXES]


def check_new_bag(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise OutputError(f"{path} exists; give a new name for the bag")


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(_ARCHIVES)


def unpack(path: Path, folder: Path) -> list[str]:
    """Returns what there is to say of it. A tar file that is cut off yields what it holds."""

    def check_room(size: int) -> None:
        if size > shutil.disk_usage(folder).free - _SPARE_BYTES:
            raise LogError(f"{path} does not fit {folder.parent} unpacked; set TMPDIR")

    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as packed:
                check_room(sum(each.file_size for each in packed.infolist()))
                packed.extractall(folder)
        else:
            with tarfile.open(path) as archive:
                for member in filter(tarfile.TarInfo.isfile, archive):
                    check_room(member.size)
                    archive.extract(member, folder, set_attrs=False, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, LZMAError, ZlibError) as error:
        if not any(folder.iterdir()) or isinstance(error, tarfile.FilterError):
            raise LogError(f"cannot unpack {path}: {' '.join(str(error).split())}") from error
        return [f"{path.name} is cut off or damaged; it was read as far as it goes"]
    return []

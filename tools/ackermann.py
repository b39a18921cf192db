"""Makes ackermann_msgs for this Python's ROS wheels, with ROS's own generators and gcc.

There is no wheel of it. With a ROS 2 installation, use its package instead.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

PACKAGE, PREFIX = "ackermann_msgs", Path(sys.prefix)
FLOATS = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
MESSAGES = {
    "AckermannDrive": "".join(f"float {name};" for name in FLOATS),
    "AckermannDriveStamped": f"std_msgs::msg::Header header; {PACKAGE}::msg::AckermannDrive drive;",
}
SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
GENERATORS = {
    "rosidl_generator_type_description": ("generate_type_hash",),
    "rosidl_generator_c": ("generate_c",),
    SUPPORTS[0]: ("generate_typesupport_fastrtps_c",),
    SUPPORTS[1]: ("generate_c",),
    "rosidl_typesupport_c": ("generate_c", SUPPORTS),
    "rosidl_generator_py": ("generate_py", ["rosidl_typesupport_c"]),
}


def generate(work: Path) -> None:
    (work / "msg").mkdir()
    for name, fields in MESSAGES.items():
        text = f"module {PACKAGE} {{ module msg {{ struct {name} {{ {fields} }}; }}; }};"
        (work / f"msg/{name}.idl").write_text(text)
    described = work / "rosidl_generator_type_description" / PACKAGE
    for generator, (function, *more) in GENERATORS.items():
        arguments = {
            "package_name": PACKAGE,
            "output_dir": str(work / generator / PACKAGE),
            "template_dir": str(PREFIX / "share" / generator / "resource"),
            "idl_tuples": [f"{work}:msg/{name}.idl" for name in MESSAGES],
            "target_dependencies": [str(work / "msg")],
            "include_paths": [
                f"{n}:{PREFIX}/share/{n}" for n in ("std_msgs", "builtin_interfaces")
            ],
            "type_description_tuples": [f"msg/{n}.idl:{described}/msg/{n}.json" for n in MESSAGES],
        }
        (work / "arguments.json").write_text(json.dumps(arguments))
        getattr(import_module(generator), function)(str(work / "arguments.json"), *more)
        for header in (PREFIX / "share" / generator / "resource").glob("*visibility_control.h.in"):
            text = header.read_text().replace("@PROJECT_NAME@", PACKAGE)
            target = work / generator / PACKAGE / "msg" / header.stem
            target.write_text(text.replace("@PROJECT_NAME_UPPER@", PACKAGE.upper()))


def build(work: Path, out: Path) -> None:
    """All goes into one library, which takes each name that ROS and Python look for."""
    (work / "rosidl_generator_py" / PACKAGE / "__init__.py").touch()
    shutil.copytree(work / "rosidl_generator_py" / PACKAGE, out / PACKAGE, dirs_exist_ok=True)
    folders = [*work.iterdir(), *(PREFIX / "include").iterdir(), PREFIX / "include"]
    folders += [np.get_include(), sysconfig.get_path("include")]
    used = ("libstd_msgs__*", "libbuiltin_interfaces__*", "librosidl_*", "libfastcdr.so")
    library = out / PACKAGE / f"{PACKAGE}_s__rosidl_typesupport_c.so"
    subprocess.run(
        [
            *("gcc", "-shared", "-fPIC", "-w", "-o", library, *work.rglob("*.c")),
            *(*work.rglob("*.cpp"), *(f"-I{folder}" for folder in folders), "-lstdc++"),
            *(each for pattern in used for each in (PREFIX / "lib").glob(pattern)),
        ],
        check=True,
    )
    for support in SUPPORTS:
        (PREFIX / f"lib/lib{PACKAGE}__{support}.so").unlink(missing_ok=True)
        os.symlink(library, PREFIX / f"lib/lib{PACKAGE}__{support}.so")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        generate(Path(folder))
        build(Path(folder), Path(sysconfig.get_path("purelib")))

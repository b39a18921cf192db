from glob import glob

from setuptools import find_packages, setup

NAME = "l2r_planner"
MESSAGES = ["sensor", "geometry", "nav", "diagnostic", "visualization"]
OLD_GYM = "gym>=0.22,<0.26"

setup(
    name=NAME,
    version="0.6.0",
    description="Learns to race from one camera with an episodic memory, on ROS 2",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["starter/*.json", "starter/*/*.npz"],
        f"{NAME}.benchmarks": ["*.json"],
        f"{NAME}.labelling": ["page.*"],
        f"{NAME}.report": ["assets/*"],
        f"{NAME}.ros": ["fastdds.xml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
        (f"lib/{NAME}", glob("scripts/*")),
    ],
    install_requires=[
        "av>=19.2",
        "daqp>=0.7",
        "gymnasium>=1.0",
        "lz4>=4",
        "mcap>=1.3",
        "numpy>=1.26",
        "onnx>=1.16",
        "onnxruntime>=1.19",
        "opencv-python-headless>=4.11",
        "pydantic>=2.7",
        "PyYAML>=6",
        "rich>=13",
        "rosbags>=0.11",
        "scipy>=1.13",
        "torch>=2.6",
        "typer>=0.16",
        "zlib-ng>=0.5",
        "zstandard>=0.22",
    ],
    extras_require={
        "ros": ["ros-rclpy[fastrtps]", "ros-std-srvs", *(f"ros-{kind}-msgs" for kind in MESSAGES)],
        # l2r and metadrive-simulator are installed apart, with --no-deps: their pins are too old.
        "l2r": [OLD_GYM, "matplotlib>=3.8", "pyzmq>=26", "websocket-client>=1.8", "websockets>=14"],
        "carracing": ["gymnasium[box2d]"],
        "metadrive": [
            OLD_GYM,
            *("panda3d==1.10.13", "panda3d-gltf==0.13", "panda3d-simplepbr==0.10"),
            *("lxml", "matplotlib", "pandas", "psutil", "pygame-ce", "seaborn", "tqdm"),
        ],
        "subgoals": ["gymnasium-robotics>=1.4", "matplotlib>=3.8", "mujoco>=3.2"],
        "ray": ["ray>=2.40"],
        "test": ["hypothesis", "pytest"],  # colcon looks here for its test runner.
        "bench": [
            "faiss-cpu>=1.9",
            "matplotlib>=3.8",
            "sb3-contrib>=2.7",
            "stable-baselines3>=2.7",
        ],
    },
    entry_points={
        "console_scripts": [
            f"l2r-planner = {NAME}.cli.main:main",
            f"l2r-planner-node = {NAME}.ros.main:main",
        ]
    },
)

"""Every message that a file holds is found, whatever has happened to the file."""

import io
import shutil
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from bags import START_S, new_bag, read
from mcap.records import Message as McapMessage
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer
from support import outside_data

from l2r_planner.core.errors import LogError, PlannerError
from l2r_planner.logs.containers.mcap import read_mcap
from l2r_planner.logs.containers.records import Message
from l2r_planner.logs.containers.salvage import salvage
from l2r_planner.logs.containers.storage import find_storage
from l2r_planner.logs.inspection import inspect_log
from l2r_planner.logs.log import LogOptions, Role

COUNTS = {
    "compressed_2021/file_compression": 775,
    "compressed_2021/message_compression": 1127,
    "dashing/cdr_test": 7,
    "humble/cdr_test": 7,
    "odd/images.bag": 3,
    "odd/test_bag_mcap": 188,
    "racecar": 8077,
    "rolling/empty_bag": 0,
    "rolling/mcap/talker/talker.mcap": 20,
    "ros1-cameras/raw.bag": 4,
    "ros1-cameras/compressed.bag": 4,
} | {
    f"rolling/{storage}/{name}": count
    for storage in ("mcap", "sqlite3")
    for name, count in {
        "talker": 20,
        "wbag": 6074,
        "bag_with_topics_and_service_events": 10,
        "reindex_test_bags/multiple_files": 3177,
    }.items()
}
FORMS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "MESSAGE"),
    ("sqlite3", None),
    ("sqlite3", "FILE"),
    ("ros1", None),
    ("ros1", "LZ4"),
    ("ros1", "BZ2"),
]


def messages(records):
    return [
        (m.channel.topic, m.logged_ns, bytes(m.data)) for m in records if isinstance(m, Message)
    ]


def noise_bag(path, form, frames=120):
    """Returns its one storage file."""
    rng = np.random.default_rng(0)
    with new_bag(path, *form) as bag:
        for at in range(frames):
            bag.frame(START_S + at / 10, pixels=rng.integers(0, 256, (40, 50, 3), np.uint8))
            bag.joy(START_S + at / 10, axes=(at / frames, 0))
    return path if path.is_file() else next(path.glob("bag*"))


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_each_real_bag_gives_its_true_count_and_is_left_untouched(name, count):
    path = outside_data(f"bags/{name}")
    before = {each: each.stat().st_mtime_ns for each in path.parent.rglob("*")}
    found = inspect_log(path, LogOptions())
    assert found["messages"] == sum(each["messages"] for each in found["topics"].values()) == count
    assert not any("damaged" in note or "cut off" in note for note in found["notes"])
    assert before == {each: each.stat().st_mtime_ns for each in path.parent.rglob("*")}


def test_a_real_car_has_no_camera_and_its_executed_steering_agrees_with_its_yaw_rate():
    path = outside_data("bags/racecar")
    topics = inspect_log(path, LogOptions())["topics"]
    assert topics["/vesc/low_level/ackermann_cmd"]["steer_yaw_r"] > 0.9
    with pytest.raises(LogError, match=r"has no camera\. It has: .*/scan .*/vesc/odom"):
        read(path)


@pytest.mark.parametrize("name", ["raw", "compressed"])
def test_real_ros1_cameras_are_listed_and_each_can_be_chosen(name):
    path = outside_data(f"bags/ros1-cameras/{name}.bag")
    with pytest.raises(LogError, match=r"choose --camera .*frontleft.* \| .*hand_color.* \| "):
        read(path)
    end = "/compressed" * (name == "compressed")
    (step,), _ = read(path, topics={Role.CAMERA: f"spot/camera/hand_color/image{end}"})
    assert step.frame.std() > 10


@pytest.mark.parametrize("topic", ["image", "compressed_image"])
def test_real_broken_pictures_are_counted(topic):
    chosen = {
        Role.CAMERA: f"/test/sensor_msgs/{topic}",
        Role.COMMAND: "none",
        Role.ODOMETRY: "none",
    }
    with pytest.raises(LogError, match=r"no frame of use \(.*bad picture"):
        read(outside_data("bags/odd/test_bag_mcap"), topics=chosen)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_a_file_that_is_cut_off_yields_what_it_holds_and_says_so(form, tmp_path):
    file = noise_bag(tmp_path / "bag", form)
    data, whole = file.read_bytes(), messages(find_storage(file).read(pytest.fail))
    assert len(whole) == 240
    for share in (0.55, 0.8):
        file.write_bytes(data[: int(share * len(data))])
        notes = []
        found = messages(find_storage(file).read(notes.append))
        assert found == [each for each in whole if each in set(found)]
        assert len(found) > (share - 0.2) * len(whole)
        assert "cut off" in notes[0]
    steps, account = read(tmp_path / "bag")
    assert len(steps) > 60
    assert any("cut off" in note for note in account.notes)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_damage_anywhere_gives_an_answer_or_a_clear_error(form, tmp_path):
    file, rng = noise_bag(tmp_path / "bag", form, frames=3), np.random.default_rng(1)
    data, answers = np.frombuffer(file.read_bytes(), np.uint8), 0
    for _ in range(40):
        spoilt = data.copy()
        spoilt[(len(data) * rng.random(6) ** 2).astype(int)] = rng.integers(256, size=6)
        file.write_bytes(spoilt[: rng.choice([len(data), rng.integers(len(data))])])
        with suppress(PlannerError):
            answers += inspect_log(file, LogOptions())["messages"] <= 6
            read(file)
    assert answers > 5


@pytest.mark.parametrize("compression", CompressionType)
@pytest.mark.parametrize("chunked", [True, False])
def test_mcap_is_read_as_its_own_library_reads_it_and_a_bad_chunk_costs_only_itself(
    compression, chunked
):
    file, rng = io.BytesIO(), np.random.default_rng(0)
    writer = Writer(file, chunk_size=3000, compression=compression, use_chunking=chunked)
    writer.start()
    channel = writer.register_channel("/a", "cdr", writer.register_schema("x/msg/Y", "", b""))
    for at in range(100):
        writer.add_message(channel, at, rng.bytes(500), at)
    writer.finish()
    data = bytearray(file.getvalue())
    theirs = [r for r in StreamReader(io.BytesIO(data)).records if isinstance(r, McapMessage)]
    ours = messages(read_mcap(io.BytesIO(data), pytest.fail))
    assert ours == [("/a", each.log_time, each.data) for each in theirs]
    if chunked:
        data[data.index(theirs[50].data[100:130])] ^= 1
        notes = []
        left = messages(read_mcap(io.BytesIO(data), notes.append))
        assert set(left) < set(ours)
        assert (len(left) > 90, "damaged" in notes[0]) == (True, True)


def test_salvage_reads_a_whole_real_database_as_sqlite_does_and_most_of_its_first_third(tmp_path):
    (path,) = outside_data("bags/racecar").glob("*/*.db3")
    whole = messages(find_storage(path).read(pytest.fail))
    assert messages(salvage(path, after=0)) == whole
    (tmp_path / "cut.db3").write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    assert inspect_log(tmp_path / "cut.db3", LogOptions())["messages"] > 0.3 * len(whole)


def test_messages_that_a_killed_recorder_left_in_its_journal_are_read(tmp_path):
    file = noise_bag(tmp_path / "bag", ("sqlite3", None), frames=2)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode=WAL")
        columns = "topic_id, timestamp, data"
        database.execute(f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")
        database.commit()
        left = shutil.copytree(file.parent, tmp_path / "left")
    (left / "metadata.yaml").unlink()
    assert inspect_log(left, LogOptions())["messages"] == 8


def test_a_missing_part_and_damaged_metadata_are_told(tmp_path):
    bag = tmp_path / "bag"
    bag.mkdir()
    for each in outside_data("bags/rolling/mcap/wbag").iterdir():
        shutil.copyfile(each, bag / each.name)
    (bag / "wbag_2.mcap").unlink()
    found = inspect_log(bag, LogOptions())
    assert found["notes"][:2] == [
        "wbag_2.mcap is in metadata.yaml, but missing",
        f"its metadata counts 6074 messages; {found['messages']} were read",
    ]
    (bag / "metadata.yaml").write_text("")
    assert inspect_log(bag, LogOptions())["messages"] == found["messages"] > 4000


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such"), (b"", "empty"), (b"a,b", "not a log")]
)
def test_what_is_no_log_is_refused(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "x.mcap").write_bytes(content)
    with pytest.raises(LogError, match=cause):
        inspect_log(tmp_path / "x.mcap", LogOptions())

"""The paper's tasks, in MuJoCo. They need the extra `subgoals`."""

"""The built-in simulator: circuits, car, camera and referee."""

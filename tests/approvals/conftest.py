from tests.workers.conftest import bench

__all__ = ["bench"]

from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from microtopics.session import get_spark

    warehouse = tmp_path_factory.mktemp("warehouse")
    return get_spark(
        {"spark.sql.warehouse.dir": str(warehouse), "spark.sql.session.timeZone": "UTC"}, brief=True
    )


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder

from tau_core.home import Home
from tau_core.presence import lock_file


def test_the_lock_has_the_name_that_a_running_older_hub_holds(tmp_path):
    assert lock_file(Home(tmp_path)) == tmp_path / "data/hub.lock"

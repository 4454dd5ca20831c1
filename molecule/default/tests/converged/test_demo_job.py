import pytest

from tests.support.jobs import train


@pytest.mark.usefixtures("converged")
def test_a_new_user_can_train_in_the_image_that_the_demo_builds():
    outcome = train("smoke", "--limit=gpu1", kind="smoke")
    assert (outcome.code, "finished at step 20/20" in outcome.rows["gpu1"].text) == (0, True)

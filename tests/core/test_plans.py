import pytest

from mobile_vla.core.errors import InputError
from mobile_vla.core.plans import claim_folder


def test_a_job_continues_only_with_its_own_settings_and_the_one_that_differs_is_named(tmp_path):
    for text in ('{"a": {"b": 1, "c": 2}}', '{"a": {\n\t"c": 2, "b": 1}}'):
        claim_folder(tmp_path / "plan.json", text, "started otherwise")
    with pytest.raises(InputError, match=r"a\.c is 2, and now it is 3"):
        claim_folder(tmp_path / "plan.json", '{"a": {"b": 1, "c": 3}}', "started otherwise")

import pytest

from threadfleet_core.errors import Refusal
from threadfleet_core.policy import Person, Policy
from threadfleet_core.settings.fleet import Settings

USER, MEMBER, ADMIN, APPROVER = (f"10000000000000000{n}" for n in range(4))
ROLE = "200000000000000000"


@pytest.mark.parametrize(
    ("approvers", "deciders"), [([], {MEMBER, ADMIN}), ([APPROVER], {APPROVER, ADMIN})]
)
def test_who_decides_in_a_project(approvers, deciders):
    access = {"users": [USER, MEMBER], "admins": [ADMIN], "approvers": approvers}
    projects = {"p": {"repo": "r", "roles": [ROLE]}}
    policy = Policy(Settings.model_validate({"access": access, "projects": projects}))
    for who in (USER, MEMBER, ADMIN, APPROVER):
        person = Person(who, frozenset([ROLE] if who == MEMBER else []))
        if who in deciders:
            policy.check_decides(person, "p")
        else:
            with pytest.raises(Refusal):
                policy.check_decides(person, "p")

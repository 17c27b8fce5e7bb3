"""A hub's own options form keeps the team through a refusal, and acts once."""

from hubslice_cli.local.nodes import node
from tests.support.hubs import eventually, running_hub, with_hubslice

CATALOG = {"teams": {"speech": {}, "vision": {}}}
OWN_FORM = """
def options_from_form(form):
    if not form["project"][0]:
        raise ValueError("Name a project")
    return {"project": form["project"][0]}

c.Spawner.options_form = '<input name="project">'
c.Spawner.options_from_form = options_from_form
"""


def test_a_refusal_keeps_the_team_and_a_second_tab_is_told(plane, add_nodes, tmp_path):
    add_nodes(node("cpu"))
    with running_hub(plane, tmp_path, OWN_FORM + with_hubslice(CATALOG)) as hub:
        user = hub.user("speech", "vision")
        with hub.logged_in(user) as client:

            def start(project):
                token = client.cookies.get("_xsrf", path="/hub/")
                form = {"project": project, "team": "vision", "_xsrf": token}
                return client.post(f"/spawn/{user}/thesis", data=form)

            assert '<option value="vision" selected>' in start("").text
            assert [start(it).status_code for it in ("one", "one", "two")] == [302, 302, 409]
            eventually(lambda: hub.pod(user, "thesis"))

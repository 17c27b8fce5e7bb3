from typer.testing import CliRunner

from hubslice_cli.main import app


def test_the_exit_code_tells_a_sound_catalog_from_a_faulty_one(tmp_path):
    path = tmp_path / "hubslice.yaml"
    path.write_text("templates: {small: {cpu: 1}}")
    sound = CliRunner().invoke(app, ["check", str(path)])
    path.write_text("templates: {small: {cpus: 1}}")
    faulty = CliRunner().invoke(app, ["check", str(path)])

    assert (sound.exit_code, faulty.exit_code) == (0, 1)
    assert "Its templates: small" in sound.output
    assert "line 1: templates.small.cpus: unknown key 'cpus'; did you mean 'cpu'?" in faulty.output

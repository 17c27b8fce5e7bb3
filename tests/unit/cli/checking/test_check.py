import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from hubslice_cli.main import app
from hubslice_config import check_catalog
from tests.support.paths import ROOT


def test_the_exit_code_tells_a_sound_catalog_from_a_faulty_one(tmp_path):
    path = tmp_path / "hubslice.yaml"
    path.write_text("templates: {small: {cpu: 1}}")
    sound = CliRunner().invoke(app, ["check", str(path)])
    path.write_text("templates: {small: {cpus: 1}}")
    faulty = CliRunner().invoke(app, ["check", str(path)])

    assert (sound.exit_code, faulty.exit_code) == (0, 1)
    assert "Its templates: small" in sound.output
    assert "line 1: templates.small.cpus: unknown key 'cpus'; did you mean 'cpu'?" in faulty.output


def run(tmp_path, text, *options):
    path = tmp_path / "hubslice.yaml"
    path.write_text(text)
    return CliRunner().invoke(app, ["check", str(path), *options])


def test_warnings_stand_apart_and_fail_only_a_strict_check(tmp_path):
    text = (
        "pools: {v: {gpu: {mig: vgpu, profile: A100D-4-40C}}}\n"
        "templates: {t: {pool: v, gpu: 1, memory: 40Gi}}"
    )
    lenient = run(tmp_path, text)
    assert (lenient.exit_code, run(tmp_path, text, "--strict").exit_code) == (0, 1)
    assert lenient.stderr.splitlines()[1:] == [
        "  line 2: templates.t.memory: 40 GiB is no more than the 40 GB of its vGPU; "
        "give it over 40Gi"
    ]


def test_a_setting_of_the_hubs_own_spawner_can_be_declared(tmp_path):
    text = "custom: {hubslice: {templates: {t: {kubespawner_override: {gpu_limit: 1}}}}}"
    assert "did you mean 'cpu_limit'?" in run(tmp_path, text).stderr
    assert run(tmp_path, text, "--own-setting", "gpu_limit", "--strict").exit_code == 0


def test_a_missing_file_is_named(tmp_path):
    result = CliRunner().invoke(app, ["check", str(tmp_path / "absent.yaml")])
    assert result.exit_code == 1
    assert "absent.yaml:\n  No such file" in result.stderr


def test_a_cluster_option_alone_is_not_ignored(tmp_path):
    assert run(tmp_path, "{}", "--namespace", "hub").exit_code == 2


def test_a_bad_kubeconfig_is_named(tmp_path):
    result = run(tmp_path, "{}", "--cluster", "--kubeconfig", str(tmp_path / "absent"))
    assert result.exit_code == 1
    assert f"cannot use the kubeconfig {tmp_path}/absent: there is no such" in result.stderr
    (tmp_path / "empty").touch()
    result = run(tmp_path, "{}", "--cluster", "--kubeconfig", str(tmp_path / "empty"))
    assert "it names no cluster" in result.stderr


def test_a_file_is_checked_without_the_hubs_packages(tmp_path):
    path = tmp_path / "hubslice.yaml"
    path.write_text("templates: {t: {kubespawner_override: {mem_limt: 1G}}}")
    script = (
        "import sys; sys.modules.update(kubespawner=None, jupyterhub=None, msgspec=None)\n"
        "from hubslice_cli.main import app; app()"
    )

    def errors_of(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr

    assert "did you mean 'mem_limit'?" in errors_of("check", "hubslice.yaml")
    assert 'its "hub" extra' in errors_of("explain", "ann", "t")


def test_standard_input_is_checked():
    result = CliRunner().invoke(app, ["check", "-"], input="templates: {a: {cpus: 1}}")
    assert "cannot use standard input:\n  line 1: templates.a.cpus" in result.stderr


def test_a_name_that_begins_with_a_tilde_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~copy.yaml").write_text("{}")
    assert CliRunner().invoke(app, ["check", "~copy.yaml"]).exit_code == 0


@pytest.mark.parametrize(
    ("template", "exit_code", "expected"),
    [
        ("kubespawner_override: {mem_limit: 8Gi}", 1, "with K, M, G or T, such as 8G, not '8Gi'"),
        ("kubespawner_override: {cpu_guarantee: 500m}", 1, "such as 0.5, not '500m'"),
        ("memory: 8M", 0, "no notebook can start in 8 MiB"),
        ("cpu: 500", 0, "did you mean 500m?"),
    ],
)
def test_a_wrong_unit_is_found_before_a_user_finds_it(tmp_path, template, exit_code, expected):
    text = f"templates: {{t: {{{template}}}}}"
    result = run(tmp_path, text)
    assert (result.exit_code, expected in result.stderr) == (exit_code, True)
    assert check_catalog(text.encode()).catalog, "a hub goes on loading it"


def test_sizes_as_kubespawner_takes_them_pass(tmp_path):
    sizes = "mem_limit: 1.5G, mem_guarantee: 1048576, cpu_limit: 0.5, cpu_guarantee: null"
    text = f"templates: {{t: {{memory: {{guarantee: 8M}}, kubespawner_override: {{{sizes}}}}}}}"
    assert run(tmp_path, text, "--strict").exit_code == 0


def test_a_rule_for_a_misspelt_template_is_remarked_on(tmp_path):
    rule = "templates: [trian, legacy], max_hours: 1, cap_hours: 2, per: day"
    result = run(tmp_path, f"templates: {{train: }}\napprovals: {{r: {{{rule}}}}}")
    assert result.stderr.splitlines()[1:] == [
        "  line 2: approvals.r.templates.0: unknown template 'trian'; did you mean 'train'?"
    ]


def test_a_vgpu_profile_without_its_card_has_its_slices(tmp_path):
    text = (
        "pools: {v: {gpu: {model: A100-80GB, mig: vgpu, profile: 4-40c}}}\n"
        "templates: {t: {pool: v, gpu: 1, cpu: 3}}"
    )
    assert "give it at least 4" in run(tmp_path, text).stderr
    assert check_catalog(text.encode()).catalog.pools["v"].gpu.share * 7 == 4


def test_the_version_is_the_changelogs_newest():
    printed = CliRunner().invoke(app, ["--version"]).output
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert re.search(r"^## (\d.*\n)", changelog, re.MULTILINE)[1] == printed
    assert printed.count(".") == 2


def test_explaining_a_pod_does_not_import_the_hubs_application():
    script = (
        "import sys, hubslice_cli.checking.explanation; sys.exit('jupyterhub.app' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

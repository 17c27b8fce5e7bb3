import subprocess
import sys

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
    assert f"cannot use the kubeconfig {tmp_path}/absent" in result.stderr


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

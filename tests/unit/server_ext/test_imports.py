import subprocess
import sys


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def test_the_server_loads_neither_the_widget_nor_our_other_packages():
    code = "import hubslice, sys; hubslice._jupyter_server_extension_points(); print(*sys.modules)"
    loaded = set(run(code).split())
    assert "hubslice.extension" in loaded
    assert not loaded & {"anywidget", "pydantic", "pynvml", "hubslice_config", "hubslice_spawner"}


def test_without_the_notebook_extra_what_is_missing_is_named():
    output = run("""
import logging, sys
logging.basicConfig()
sys.modules.update(psutil=None, pynvml=None, anywidget=None)
import hubslice
assert hubslice._jupyter_server_extension_points() == []
try:
    from hubslice import ResourceWidget
except ImportError as error:
    print(error)
""")
    assert "needs psutil and nvidia-ml-py" in output
    assert "ResourceWidget needs anywidget" in output

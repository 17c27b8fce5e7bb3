# A notebook image, with HubSlice. The build context is dist/, where `make wheel` puts the wheel.
# The base brings Python 3.11 or newer, JupyterLab 4 and jupyterhub-singleuser, and CUDA if you want it.
ARG BASE
FROM ${BASE}

USER root
COPY hubslice-*.whl /tmp/hubslice/
RUN python3 -m pip install --no-cache-dir "$(ls -v /tmp/hubslice/*.whl | tail -n 1)[notebook]" \
 && python3 -c "import hubslice.extension" \
 && rm -r /tmp/hubslice
USER 1000

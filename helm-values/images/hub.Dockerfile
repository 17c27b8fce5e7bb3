# The chart's hub image, with HubSlice. The build context is dist/, where `make wheel` puts the wheel.
ARG BASE
FROM ${BASE}

USER root
COPY hubslice-*.whl /tmp/hubslice/
# A base that is too old fails here, rather than getting a JupyterHub that its chart does not expect.
RUN python3 -m pip list --format=freeze | grep -iE '^jupyterhub(.kubespawner)?==' > /tmp/hubslice/keep.txt \
 && python3 -m pip install --no-cache-dir --constraint /tmp/hubslice/keep.txt "$(ls -v /tmp/hubslice/*.whl | tail -n 1)[hub]" \
 && python3 -c "import hubslice_spawner" \
 && rm -r /tmp/hubslice
USER 1000

# From the root of the repository:  docker build -f controller/deploy/Dockerfile -t kubeproof-controller:0.1.0 .
FROM python:3.13-slim

# The controller needs only these. kubeproof's other dependencies are for running tests.
RUN pip install --no-cache-dir "kubernetes>=37" "prometheus-client>=0.21"
COPY formats /app/kubeproof/_formats
COPY cluster /app/kubeproof/cluster
COPY controller /app/kubeproof/controller
RUN python -m compileall -q /app

WORKDIR /app
USER 65532:65532
ENTRYPOINT ["python", "-m", "kubeproof.controller"]

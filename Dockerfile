FROM python:3.13-slim

ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir "/source${EXTRAS}" && rm -r /source

# The itzg server image writes its files as user 1000, and some of them only that user can read.
RUN useradd --uid 1000 --create-home toolkit && install -d -o toolkit -m 700 /toolkit
USER toolkit
ENV MC_AGENT_HOME=/toolkit
VOLUME /toolkit

CMD ["toolkit", "serve"]

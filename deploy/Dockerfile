# One image for Redis, the coordinator, workers and clients. From the repository's root:
#   docker build -f deploy/Dockerfile -t tunefarm .
FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/install-packages deploy/
RUN deploy/install-packages build
COPY . .
RUN deploy/build && cmake --install build --strip --component Unspecified

FROM debian:12-slim
COPY deploy/install-packages /tmp/
RUN /tmp/install-packages run \
 && apt-get install -y --no-install-recommends tini \
 && rm -rf /tmp/install-packages /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# NVIDIA's container toolkit brings this library, but not the file that names it. The loader skips it elsewhere.
RUN echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 7411 --user-group --home-dir /var/lib/tunefarm --shell /usr/sbin/nologin tunefarm \
 && install -d -o tunefarm -g tunefarm -m 700 \
      /var/lib/tunefarm /store /locks /invitations/worker /invitations/submitter
COPY --from=build /usr/local/bin/tunefarm /usr/local/bin/
COPY --from=build /usr/local/lib/tunefarm/libtunefarm-sim.so /usr/local/lib/tunefarm/

# A number, so that Kubernetes can tell that it is not root.
USER 7411:7411
ENV XDG_DATA_HOME=/var/lib TUNEFARM_LOCK_DIR=/locks
WORKDIR /var/lib/tunefarm
EXPOSE 7411
# tini reaps the compilers that a killed runner leaves behind.
ENTRYPOINT ["tini", "--"]
CMD ["tunefarm", "--help"]

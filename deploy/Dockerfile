# From the repository's root:
#   docker build -f deploy/Dockerfile -t tunefarm .                          Redis, coordinator, workers and clients
#   docker build -f deploy/Dockerfile -t tunefarm-nvidia --target nvidia .   workers for NVIDIA GPUs
FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/install-packages deploy/
RUN deploy/install-packages build
COPY . .
RUN deploy/build && cmake --install build --strip --component Unspecified

# Both images have these layers, so a machine that runs both keeps them once.
FROM debian:12-slim AS common
COPY deploy/install-packages /tmp/
# Oclgrind sanitizes OpenCL winners. Of the Clang package that it depends on, it reads only OpenCL's headers.
RUN /tmp/install-packages libraries \
 && apt-get install -y --no-install-recommends liboclgrind-21.10 tini \
 && find /usr/lib/llvm-14/lib/clang -type f ! -name 'opencl-c*.h' -delete \
 && rm -rf /tmp/install-packages /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# NVIDIA's container toolkit brings this library, but not the file that names it. The loader skips it elsewhere.
RUN mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 7411 --user-group --home-dir /var/lib/tunefarm --shell /usr/sbin/nologin tunefarm \
 && install -d -o tunefarm -g tunefarm -m 700 \
      /var/lib/tunefarm /store /locks /invitations/worker /invitations/submitter
ENV XDG_DATA_HOME=/var/lib TUNEFARM_LOCK_DIR=/locks
WORKDIR /var/lib/tunefarm
# tini reaps the compilers that a killed runner leaves behind.
ENTRYPOINT ["tini", "--"]
CMD ["tunefarm", "--help"]

FROM common AS cpu
# PoCL depends on a whole toolchain for C and C++. It compiles with Clang's library and links with ld, libgcc and libc,
# so the other compilers, headers and libraries go.
RUN apt-get update && apt-get install -y --no-install-recommends pocl-opencl-icd redis-server \
 && find /usr/lib/llvm-15 -type f ! -name 'libclang-cpp.so*' ! -name 'opencl-c*.h' -delete \
 && find /usr/lib/gcc /usr/lib/*-linux-gnu -name '*.a' ! -name 'libgcc*' ! -name libc_nonshared.a -delete \
 && rm -rf /usr/include/* /usr/lib32/* /usr/lib/gcc/*/*/include /usr/bin/*gold /usr/bin/*dwp \
      /usr/lib/*-linux-gnu/libclang-15.so* /usr/lib/*-linux-gnu/lib*san.so* /usr/lib/*-linux-gnu/*gprofng* \
      /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY --from=build /usr/local/bin/tunefarm /usr/local/bin/
COPY --from=build /usr/local/lib/tunefarm/libtunefarm-sim.so /usr/local/lib/tunefarm/
# A number, so that Kubernetes can tell that it is not root.
USER 7411:7411
EXPOSE 7411

FROM debian:12-slim AS nvrtc
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
# This extra of pyproject.toml names NVRTC and its headers. `cuda12` serves drivers before 580.
ARG CUDA_EXTRA=cuda
COPY pyproject.toml .
# The wheel also has a second build of NVRTC, which tunefarm never loads.
RUN python3 -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['optional-dependencies']['$CUDA_EXTRA'], sep='\n')" >requirements.txt \
 && pip install --no-cache-dir --only-binary :all: --target /opt/nvrtc/lib/python3.11/site-packages -r requirements.txt \
 && find /opt/nvrtc \( -name '*.alt.so*' -o -name '*.a' \) -delete

FROM common AS nvidia
# tunefarm finds NVIDIA's wheels in the environment that this variable names. It needs no Python for that.
ENV VIRTUAL_ENV=/opt/nvrtc
COPY --from=nvrtc /opt/nvrtc /opt/nvrtc
COPY --from=build /usr/local/bin/tunefarm /usr/local/bin/
COPY --from=build /usr/local/lib/tunefarm/libtunefarm-sim.so /usr/local/lib/tunefarm/
USER 7411:7411

# The last stage is the one that is built by default.
FROM cpu

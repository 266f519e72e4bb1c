# make run [CUDA_HOME=folder] [DEVICE=number] [RUNS=count]
CFLAGS ?= -std=c99 -O1 -g -Wall
CUDA_HOME ?= /usr/local/cuda
TOOLKIT_HEADERS ?= $(CUDA_HOME)/include
TOOLKIT_LIBRARIES ?= $(firstword $(wildcard $(CUDA_HOME)/lib64) $(CUDA_HOME)/lib)
LIBCUDA ?= -L$(TOOLKIT_LIBRARIES)/stubs -lcuda
# NVRTC loads a library of its own by name, and only the older kind of run path helps it find that.
NVRTC ?= -L$(TOOLKIT_LIBRARIES) -Wl,--disable-new-dtags,-rpath,$(TOOLKIT_LIBRARIES) -lnvrtc

host: host.c cuda.c trial.c host.h
	$(CC) -isystem $(TOOLKIT_HEADERS) -DTOOLKIT_HEADERS='"$(TOOLKIT_HEADERS)"' $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
	  -o $@ host.c cuda.c trial.c $(LIBCUDA) $(NVRTC) -lm

run: host
	./host $(DEVICE)

clean:
	rm -f host

.PHONY: run clean

# make run [DEVICE=platform:device] [RUNS=count]
CFLAGS ?= -std=c99 -O1 -g -Wall
# The ICD loader by its full name, which needs no development package. Elsewhere: make OPENCL=-lOpenCL
OPENCL ?= -l:libOpenCL.so.1

host: host.c opencl.c trial.c host.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ host.c opencl.c trial.c $(OPENCL) -lm

run: host
	./host $(DEVICE)

clean:
	rm -f host

.PHONY: run clean

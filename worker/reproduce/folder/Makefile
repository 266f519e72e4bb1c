# make run [DEVICE=platform:device] [RUNS=count]
CFLAGS ?= -std=c99 -O1 -g -Wall
# The ICD loader by its full name, which needs no development package. Elsewhere: make OPENCL=-lOpenCL
OPENCL ?= -l:libOpenCL.so.1

host: host.c trial.h
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ host.c $(OPENCL) -lm

run: host
	./host $(DEVICE)

clean:
	rm -f host

.PHONY: run clean

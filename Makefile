LIBRARIES := hipgo tensile blas dnn graph
MODULES := $(LIBRARIES) tools bench

.PHONY: lint tidy

.PHONY: build demo bench

build:
	go build -o bin/shale ./tools/cmd/shale

demo: build
	bin/shale run tools/demo/digits.onnx --input 'image=tools/demo/*.png' --top 1

# Name a PYTHON that has bench/requirements.txt, or one is set up in bench/.venv.
bench: build $(if $(PYTHON),,bench/.venv/installed)
	$(or $(PYTHON),bench/.venv/bin/python) bench/cpu.py $(BENCHFLAGS)

bench/.venv/installed: bench/requirements.txt
	python3 -m venv bench/.venv
	bench/.venv/bin/pip install -r $<
	touch $@

lint:
	golangci-lint run $(MODULES:%=./%/...)

# go mod tidy ignores go.work, and go install refuses a module with a replace,
# so the replacements exist only while tidying.
tidy:
	@set -e; for m in $(MODULES); do (cd $$m; \
		go mod edit $(foreach l,$(LIBRARIES),-replace github.com/shale-go/shale/$l=../$l); \
		trap 'go mod edit $(LIBRARIES:%=-dropreplace github.com/shale-go/shale/%)' EXIT; \
		GOWORK=off go mod tidy); done

LIBRARIES := hipgo tensile blas dnn graph
MODULES := $(LIBRARIES) tools bench
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
COMMA := ,
DEMO := run tools/demo/digits.onnx --input 'image=tools/demo/*.png' --top 1

.PHONY: bench-binaries bench-models bench-blas bench-conv test-arm build sim demo test test-full conformance bench lint tidy api dist release

build:
	go build -o bin/shale ./tools/cmd/shale

sim:
	go run ./hipgo/internal/sim/build bin/libhipsim.so

demo: build
	bin/shale $(DEMO)

test:
	go test -short work

test-full:
	go test -timeout 2h work

# It needs qemu-user.
test-arm: export GOARCH := arm64
test-arm: export CGO_ENABLED := 0
test-arm: export SHALE_TEST_DEVICES := neon
test-arm:
	go test -exec qemu-aarch64 -short ./tensile -small
	go test -exec qemu-aarch64 -short -skip ThreadsFitTheContainer ./blas # which starts itself, outside the emulator
	go run -exec qemu-aarch64 ./tools/cmd/shale $(DEMO)

# ONNX_TESTS names folders of test data, such as the onnx package's backend/test/data.
conformance: build
	$(if $(ONNX_TESTS),,$(error name ONNX's test data: make conformance ONNX_TESTS=FOLDER))
	bin/shale verify --device $(or $(DEVICE),cpu) --tuning none --known tools/conformance.txt $(ONNX_TESTS)

bench:
	$(MAKE) bench-models
	$(MAKE) bench-blas BENCHFLAGS=

# Name a PYTHON that has bench/requirements.txt, or one is set up in bench/.venv.
bench-models: build $(if $(PYTHON),,bench/.venv/installed)
	go build -o bin/runner ./bench/runner
	$(or $(PYTHON),bench/.venv/bin/python) bench/cpu.py --chart bin/speed.png $(BENCHFLAGS)

# BLAS_LIBS names the folder of OpenBLAS, BLIS and MKL, if that is not the system's. Missing ones are left out.
bench-blas:
	go run ./bench/blas -libraries '$(BLAS_LIBS)' -threads 1 $(BENCHFLAGS)
	go run ./bench/blas -libraries '$(BLAS_LIBS)' -threads 2 $(BENCHFLAGS)

# It needs oneDNN 3, built with OpenMP. ONEDNN names its prefix, if that is not the system's.
bench-conv:
	CGO_CXXFLAGS='-O2 $(ONEDNN:%=-I%/include)' CGO_LDFLAGS='$(foreach p,$(ONEDNN),-L$p/lib -Wl$(COMMA)-rpath=$p/lib)' \
		go run -tags onednn ./bench/conv $(BENCHFLAGS)

# What bench/gpu.py runs. The GPU's machine then needs no Go.
bench-binaries:
	go build -ldflags='-s -w' -o bin/ ./tools/cmd/shale ./bench/calls ./bench/decode

bench/.venv/installed: bench/requirements.txt
	python3 -m venv bench/.venv
	bench/.venv/bin/pip install -r $<
	touch $@

lint:
	@! gofmt -l $(MODULES) | grep .
	golangci-lint run $(MODULES:%=./%/...)
	.ci/layers
	cd bench && ruff check && ruff format --check && mypy

# Records the public API in each library's api.txt. A line that goes is a broken promise.
api:
	go test -count=1 ./tools/internal/promises -run TestAPI -record

dist:
	.ci/dist dist $(PLATFORMS)

release:
	$(if $(VERSION),,$(error name the version: make release VERSION=v1.2.3))
	.ci/release '$(VERSION)' $(LIBRARIES) tools

# go mod tidy ignores go.work, and go install refuses a module with a replace,
# so the replacements exist only while tidying.
tidy:
	@set -e; for m in $(MODULES); do (cd $$m; \
		go mod edit $(foreach l,$(LIBRARIES),-replace github.com/shale-go/shale/$l=../$l); \
		trap 'go mod edit $(LIBRARIES:%=-dropreplace github.com/shale-go/shale/%)' EXIT; \
		GOWORK=off go mod tidy); done

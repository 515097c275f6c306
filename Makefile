LIBRARIES := hipgo tensile blas dnn graph
MODULES := $(LIBRARIES) tools bench

.PHONY: lint tidy

lint:
	golangci-lint run $(MODULES:%=./%/...)

# go mod tidy ignores go.work, and go install refuses a module with a replace,
# so the replacements exist only while tidying.
tidy:
	@set -e; for m in $(MODULES); do (cd $$m; \
		go mod edit $(foreach l,$(LIBRARIES),-replace github.com/shale-go/shale/$l=../$l); \
		trap 'go mod edit $(LIBRARIES:%=-dropreplace github.com/shale-go/shale/%)' EXIT; \
		GOWORK=off go mod tidy); done

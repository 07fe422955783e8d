VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
SHIPPED := $(wildcard LICENSE README.md config.example.yaml docs examples)
MODULES := . test/system

LINTER_VERSION := v2.12.2
LINTER := .ci/tools/golangci-lint-$(LINTER_VERSION)/golangci-lint

.PHONY: build test lint dist

build:
	$(BUILD) -o toolsift ./cmd/proxy

test:
	go test ./...

lint: $(LINTER)
	for module in $(MODULES); do (cd $$module && go vet ./... && "$(CURDIR)/$(LINTER)" run ./...) || exit; done

$(LINTER):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

# One archive for each platform, and their checksums.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=toolsift_$(VERSION)_$$platform; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -o dist/$$name/ ./cmd/proxy; \
		cp -R $(SHIPPED) dist/$$name; \
		case $$platform in \
		windows_*) (cd dist && mv $$name/proxy.exe $$name/toolsift.exe && zip -qr $$name.zip $$name) ;; \
		*) (cd dist && mv $$name/proxy $$name/toolsift && tar -czf $$name.tar.gz $$name) ;; \
		esac; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum toolsift_* > checksums.txt

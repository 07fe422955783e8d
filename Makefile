VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BINARY ?= toolsift
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
SHIPPED := $(wildcard LICENSE README.md CHANGELOG.md config.example.yaml docs examples)
MODULES := . test/system

.PHONY: build test lint dist

build:
	$(BUILD) -o $(BINARY) ./cmd/proxy

test:
	go test ./...

# The linter's version is in .ci/install. Its cache is named after the checkout's
# path, because cached findings hold absolute paths. When those lead to a checkout
# that has been moved or deleted, the linter cannot read its nolint comments.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.ci/tools/lint-cache/$(subst /,-,$(CURDIR))
lint:
	.ci/install golangci-lint
	for module in $(MODULES); do (cd $$module && go vet ./... && "$(CURDIR)/.ci/tools/golangci-lint" run --allow-serial-runners ./...) || exit; done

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

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BINARY ?= toolsift
PIP ?= python3 -m pip --disable-pip-version-check
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
SHIPPED := $(wildcard LICENSE README.md CHANGELOG.md CONTRIBUTING.md config.example.yaml docs examples)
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

# An archive and a wheel for each platform, and their checksums. Both hold the
# same binary, and the licences that deploy/wheel/hook.py gathers for it.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		export GOOS=$${platform%_*} GOARCH=$${platform#*_}; \
		name=toolsift_$(VERSION)_$$platform; \
		binary=dist/$$name/toolsift$$(go env GOEXE); \
		$(BUILD) -o $$binary ./cmd/proxy; \
		WHEEL_BINARY=$$binary WHEEL_VERSION=$(VERSION) $(PIP) wheel --quiet --no-deps --wheel-dir dist/$$name .; \
		unzip -qj dist/$$name/*.whl '*/THIRD_PARTY_LICENSES' -d dist/$$name; \
		mv dist/$$name/*.whl dist; \
		cp -R $(SHIPPED) dist/$$name; \
		case $$platform in \
		windows_*) (cd dist && zip -qr $$name.zip $$name) ;; \
		*) (cd dist && tar -czf $$name.tar.gz $$name) ;; \
		esac; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum toolsift* > checksums.txt

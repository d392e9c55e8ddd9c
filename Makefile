# Every target sets up what it needs, without root. CONTRIBUTING.md describes them.

BIN := .env/bin
CXX_FILES = $(shell find include src python tests bench examples -name '*.[ch]pp' -o -name '*.[ch]')
ORACLE := build/peers/luxar
DIST := dist
PRESETS := release asan tsan
CONFIGURES := $(PRESETS:%=configure-%) configure-fuzz
TESTS := $(PRESETS:%=test-%)

# Each preset's build of the program.
program_release := build/bin/lodestream
program_asan := build/asan/bin/lodestream
program_tsan := build/tsan/bin/lodestream

# The tests of the command line that each build runs. Those of formats have little to do with threads.
tests_asan := -m sanitized
tests_tsan := -m sanitized --ignore=tests/luxar --ignore-glob='*_formats.py'

.PHONY: all demo python wheel package gpu-check test lint format bench fuzz oracle clean environment $(CONFIGURES) $(TESTS)
.NOTPARALLEL: # Ninja uses every core already

all: configure-release
	$(BIN)/cmake --build --preset release --target lodestream lodestream_lod_c

demo: all
	build/bin/lodestream demo --overwrite

# pip packs what build/ holds, and needs no network.
pip = PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m pip $(1) . --quiet --no-deps --no-index \
  --no-build-isolation -C cmake.source-dir=packaging/from_build -C build.targets=all

python: configure-release
	$(BIN)/cmake --build --preset release --target lodestream lodestream_python
	$(call pip,install) -C install.components=python

# The tag names the glibc of environment.yml's sysroot.
wheel: configure-release
	$(BIN)/cmake --build --preset release --target lodestream lodestream_python
	$(call pip,wheel) -C wheel.tags=cp312-abi3-manylinux_2_28_x86_64 --wheel-dir "$(DIST)"
	@ls "$(DIST)"/*.whl

package: configure-release
	$(BIN)/cmake --build --preset release --target lodestream
	$(BIN)/cpack --config build/CPackConfig.cmake -B "$(DIST)" $(CPACK_ARGS)
	@rm -rf "$(DIST)/_CPack_Packages"

gpu-check: configure-release
	$(BIN)/cmake --build --preset release --target gpu_check
	@rm -rf build/lodestream-gpu-check && mkdir -p "$(DIST)"
	$(BIN)/cmake --install build --component gpu-check --prefix "$(CURDIR)/build/lodestream-gpu-check"
	tar -C build -czf "$(DIST)/lodestream-gpu-check.tar.gz" lodestream-gpu-check

test: $(TESTS)

$(TESTS): test-%: configure-%
	$(BIN)/cmake --build --preset $*
	$(BIN)/ctest --preset $*
	LODESTREAM_BIN=$(program_$*) $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile $(tests_$*)
	$(if $(filter release,$*),$(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile tests/python)
	$(if $(filter release,$*),LODESTREAM_BIN=$(program_$*) $(BIN)/pytest -q tests/browser)

lint: configure-release
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	cd web && ../$(BIN)/biome check --error-on-warnings
	$(BIN)/node .env/lib/node_modules/typescript/bin/tsc -p web
	scripts/tidy.sh build
	$(BIN)/clang-tidy --quiet --checks=-readability-identifier-naming --header-filter='\.h$$' \
	  $(filter %.c,$(CXX_FILES)) -- -std=c99 -Iinclude

format: environment
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --quiet --select I --fix
	$(BIN)/ruff format
	cd web && ../$(BIN)/biome check --write --linter-enabled=false

bench: configure-release
	$(BIN)/cmake --build --preset release --target lodestream lodestream_python \
	  cpp_worker laz_decode lod_select without_avx512
	$(BIN)/python -m bench $(ROWS) $(BENCH_ARGS)

fuzz: configure-fuzz
	$(BIN)/cmake --build --preset fuzz
	$(BIN)/python tests/fuzz/run.py $(FUZZ_ARGS)

oracle: configure-release
	$(BIN)/cmake --build --preset release --target lodestream luxar_dump
	tests/oracle/install.sh $(ORACLE)
	$(ORACLE)/bin/python tests/oracle/make_stores.py build/oracle --all --scale 40 --seed 2
	LODESTREAM_LUXAR_STORES=build/oracle $(BIN)/pytest -q tests/luxar/test_luxar_values.py
	$(ORACLE)/bin/pytest -q tests/oracle

clean:
	rm -rf build

$(CONFIGURES): configure-%: environment
	@$(BIN)/cmake --preset $* >/dev/null

environment:
	@scripts/sync_environment.sh environment.yml .env

# Each target installs what it needs. docs/install.md describes PYTHON, EXTRAS and TORCH_INDEX.
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -c constraints.txt
SHIPPED := src/mc_latent/reader/shipped

# Such as 3.12, or nothing for a Python that is missing or not supported.
version = $(shell "$(1)" -c 'import sys; v = sys.version_info[:2]; (3, 11) <= v <= (3, 15) and print("%d.%d" % v)' 2>/dev/null)
EXISTING := $(if $(wildcard $(BIN)/pip),$(BIN)/python)
CANDIDATES := $(EXISTING) python3 python3.13 python3.12 python3.11 python3.14 python3.15
ifndef PYTHON
PYTHON := $(firstword $(foreach each,$(CANDIDATES),$(if $(call version,$(each)),$(each))) python3)
endif
VERSION := $(call version,$(PYTHON))
ifeq ($(VERSION),)
$(error $(PYTHON) is not Python 3.11 to 3.15; name one that is, as in: make setup PYTHON=python3.12)
endif

VENV := .venv/python-$(VERSION)
READY := .venv/ready
DEV := .venv/with-dev,notebook,parquet,stanza,sweeps,tensorboard,torchtext

.PHONY: setup run test test-slow lint docs

setup: $(READY) $(EXTRAS:%=.venv/with-%)

ifneq ($(call version,$(EXISTING)),$(VERSION))
.PHONY: $(VENV)
$(VENV):
	"$(PYTHON)" -m venv --clear .venv
	touch $@
else
$(VENV):
	touch $@
endif

$(READY): $(VENV) pyproject.toml constraints.txt
	$(if $(TORCH_INDEX),$(INSTALL) --index-url "$(TORCH_INDEX)" --no-deps torch)
	$(INSTALL) -e .
	$(BIN)/python -c "from mc_latent.text.spacy_pipeline import pipeline_folder; pipeline_folder()"
	$(BIN)/python -m mc_latent.struct.cpu
	touch $@

.venv/with-%: $(READY)
	$(INSTALL) -e ".[$*]"
	touch $@

OUTPUT := outputs/sample-$(shell date +%Y-%m-%d_%H-%M-%S)-$(shell echo $$$$)
run: $(READY)
	$(BIN)/mc-latent train data=sample model=paper output=$(OUTPUT)
	$(BIN)/python examples/answer_a_question.py $(OUTPUT)

test: $(DEV)
	$(BIN)/pytest -q

# The browser, notebook, sweep, Stanza, language-model and installation tests.
test-slow: $(DEV)
	$(BIN)/pytest -q -m slow

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/with-docs
	$(BIN)/mkdocs build --strict

model-grounded: $(READY)
	$(if $(SUITE_DIR),,$(error Set SUITE_DIR to the mixed suite, which docs/results.md describes))
	$(BIN)/python -m benchmarks.fit_grounded

# Rebuilds other shipped weights from MCTest train+dev, such as `make model-paper`.
DATA_paper := mc500
DATA_smith := mc500
model-%: $(READY)
	rm -rf outputs/shipped-$*
	$(BIN)/mc-latent train data=$(or $(DATA_$*),mctest) model=$* trainer.folds=5 output=outputs/shipped-$*
	rm -rf $(SHIPPED)/$*
	cp -r outputs/shipped-$*/model $(SHIPPED)/$*
	$(if $(SUITE_DIR),$(BIN)/python benchmarks/calibrate.py $*,@echo "The probabilities fit MCTest alone. Set SUITE_DIR to fit them to the mixed suite.")

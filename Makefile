PYTHON ?= python3
EXTRAS ?= dev,docs,hybrid,notebook,stanza,sweeps,tensorboard,torchtext
BIN := .venv/bin
READY := .venv/ready
SHIPPED := src/mc_latent/reader/shipped

.PHONY: setup run test test-slow lint docs

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -c constraints.txt -e ".[$(EXTRAS)]"
	$(BIN)/python -c "from mc_latent.text.spacy_pipeline import pipeline_folder; pipeline_folder()"
	touch $@

run: $(READY)
	$(BIN)/mc-latent train data=sample
	$(BIN)/python examples/answer_a_question.py

test: $(READY)
	$(BIN)/pytest -q

# The browser, notebook, sweep, Stanza, language-model and installation tests.
test-slow: $(READY)
	$(BIN)/pytest -q -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/mkdocs build --strict

# Rebuilds shipped weights from MCTest train+dev, such as `make model-paper`.
DATA_paper := mc500
DATA_smith := mc500
model-%: $(READY)
	rm -rf outputs/shipped-$*
	$(BIN)/mc-latent train data=$(or $(DATA_$*),mctest) model=$* trainer.folds=5 output=outputs/shipped-$*
	rm -rf $(SHIPPED)/$*
	cp -r outputs/shipped-$*/model $(SHIPPED)/$*

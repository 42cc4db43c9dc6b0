"""Train a model, or sweep over settings.

examples:
  mc-latent train data=mc500 model=paper output=runs/paper
  mc-latent train data=file data.train=train.csv data.dev=dev.csv
  mc-latent train data=mc500 trainer.folds=5 'trainer.seeds=[0,1,2,3,4]'
  mc-latent train -m optim.rate=0.001,0.01 hydra/launcher=joblib output=runs/rates
"""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence

from mc_latent.experiments.run_files import CONF


def run(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    from mc_latent.experiments.configs import compose, settings_of, to_yaml

    config = compose(*arguments.overrides, config_dir=arguments.config_dir)
    if arguments.cfg:
        print(to_yaml(settings_of(config)), end="")
        return
    from mc_latent.experiments.training import train

    metrics = train(config)
    summary = {key: value for key, value in metrics.items() if key not in ("format", "runs")}
    print(json.dumps({"output": config.output, **summary}, indent=2, ensure_ascii=False))


def _parser() -> ArgumentParser:
    groups = [
        f"  {group.name + '=':<12}{', '.join(sorted(path.stem for path in group.glob('*.yaml')))}"
        for group in sorted(CONF.iterdir())
        if group.is_dir()
    ]
    parser = ArgumentParser(
        prog="mc-latent train",
        description=__doc__,
        epilog="\n".join(["config groups:", *groups]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,...")
    parser.add_argument(
        "-c", "--cfg", choices=["job"], help="show every key with its value, and stop"
    )
    parser.add_argument("-cd", "--config-dir", help="a folder of your own configs, by group")
    return parser

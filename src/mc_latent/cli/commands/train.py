"""Train a model, or sweep over settings.

examples:
  mc-latent train data=mc500 model=paper output=runs/paper
  mc-latent train data=file data.train=train.csv data.dev=dev.csv
  mc-latent train data=mc500 trainer.folds=5 'trainer.seeds=[0,1,2,3,4]'
  mc-latent train -m optim.rate=0.001,0.01 hydra/launcher=joblib output=runs/rates
"""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence

from mc_latent.cli.summaries import show, training_summary
from mc_latent.errors import InputError
from mc_latent.experiments import groups


def run(words: Sequence[str]) -> None:
    arguments = _parser().parse_intermixed_args(words)
    if arguments.multirun and not arguments.cfg:
        _sweep(arguments)
        return
    from mc_latent.experiments.configs import compose_with_hydra_node, settings_of

    config = compose_with_hydra_node(arguments.overrides, arguments.config_dir)
    if arguments.cfg:
        print(settings_of(config).to_yaml(), end="")
    elif config.hydra.mode and config.hydra.mode.name == "MULTIRUN":  # A preset asks for it.
        _sweep(arguments)
    else:
        from mc_latent.experiments.training import train

        metrics = {"output": config.output, **train(config)}
        del metrics["format"], metrics["runs"]
        show(metrics, training_summary)


def _sweep(arguments: Namespace) -> None:
    from mc_latent.experiments.sweeps import sweep

    done = sweep(*arguments.overrides, config_dir=arguments.config_dir)
    from mc_latent.data.runs import ERROR
    from mc_latent.experiments.gathering import report

    report(done.folder)
    if done.failed:
        raise InputError(f"failed jobs: {len(done.failed)}; see {done.failed[0] / ERROR}")


def _parser() -> ArgumentParser:
    listed = [f"  {name + '=':<12}{', '.join(options)}" for name, options in groups().items()]
    parser = ArgumentParser(
        prog="mc-latent train",
        description=__doc__,
        epilog="\n".join(["config groups:", *listed]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,...")
    parser.add_argument(
        "-c", "--cfg", choices=["job"], help="show every key with its value, and stop"
    )
    parser.add_argument("-cd", "--config-dir", help="a folder of your own configs, by group")
    return parser

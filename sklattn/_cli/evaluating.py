"""The subcommand ``evaluate``."""

from argparse import Namespace
from dataclasses import replace

from sklattn import inspection
from sklattn._cli import tags, values
from sklattn._cli.outputs import prepare_file, say
from sklattn._cli.saved_model import SavedModel
from sklattn._reports.evaluation.record import about, record_in_words
from sklattn._tables.reading import read_table

#: The exit status for a broken promise. 1 is a mistake, and 2 a wrong flag.
_BROKEN = 3


def evaluate(args: Namespace) -> int:
    """Print the scores on the rows that have a true answer, and write the report."""
    saved = SavedModel.of(args)
    if args.output:
        prepare_file(args.output, filter(None, [args.file, args.model, args.beside]))
    report = _report(saved, args)
    if args.beside:
        own = {"model": args.beside, "label": saved.layout(args).target}
        other = Namespace(**vars(args) | own)
        report = report.beside(_report(SavedModel.of(other), other))
    say("\n".join([*record_in_words(saved.model), str(report)]))
    if args.output:
        head = about(saved.model, args.model.resolve().name, args.file.name)
        replace(report, _about=head).save(args.output)
        say(f"The whole report is {args.output}.")
    if report.promise != "broken":
        return 0
    say("To promise again, give these rows to 'sklattn update --checked'.")
    return _BROKEN


def _report(saved: SavedModel, args: Namespace) -> inspection.Report:
    layout, source, known = saved.layout(args), values.source_of(args, args.file), saved.classes
    table = read_table(source, list(dict.fromkeys([*saved.columns, layout.target])))
    y = layout.spelled(layout.answers(table[layout.target], source, known), known)
    if not y.notna().any():
        raise ValueError(f"The column {layout.target!r} of {args.file} is empty. Fill it in.")
    X, y = saved.features(table[y.notna()], source), y.dropna()
    saved.require_text((X != "").any().to_numpy(), source)
    with values.naming_rows(y.index, source):
        true = tags.indicators(y, known) if layout.kind == "tags" else y.infer_objects()
        return inspection.report(saved.model, X, true)

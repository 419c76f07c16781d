"""`mobile-vla data inspect`."""

from mobile_vla.cli.options import AsJson, Reading, Report, Sources, print_json, reads_recordings
from mobile_vla.cli.tables import print_audit
from mobile_vla.core.files import require_new_file


@reads_recordings
def inspect(reading: Reading, sources: Sources, report: Report = None, as_json: AsJson = False) -> None:
    """Find what is wrong with recordings before you train on them."""
    from mobile_vla.data.audit.inspection import inspect_recordings

    if report:
        require_new_file(report)
    recordings = reading.open(sources, instructed=False)
    audit, episodes = inspect_recordings(recordings)
    (print_json if as_json else print_audit)(audit)
    if report:
        from mobile_vla.data.audit.report import write_audit_report

        write_audit_report(audit, episodes, recordings, report)

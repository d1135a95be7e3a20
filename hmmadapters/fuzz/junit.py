"""Outcomes as JUnit XML."""

from collections.abc import Iterable
from xml.etree import ElementTree

from .findings import Outcome
from .scripts import printable


def junit_xml(outcomes: Iterable[Outcome]) -> str:
    """A suite for each outcome. It holds a failed test for each finding, or else one test that passed."""
    root = ElementTree.Element("testsuites")
    for outcome in outcomes:
        name, task, count = printable(outcome.subject.name), outcome.contract.task, len(outcome.findings)
        totals = {"tests": str(max(count, 1)), "failures": str(count), "errors": "0"}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=f"{name}: {task}")
        for index, finding in enumerate(outcome.findings):
            kind = printable(finding.kind)
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=f"{task}: {kind}")
            failure = ElementTree.SubElement(case, "failure", type=kind, message=printable(finding.message))
            failure.text = printable(outcome.describe(index))
        if outcome.ok:
            ElementTree.SubElement(suite, "testcase", classname=name, name=task)
        ElementTree.SubElement(suite, "system-out").text = outcome.summary()
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"

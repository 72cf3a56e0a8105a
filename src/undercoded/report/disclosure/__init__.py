"""Disclosure control: the one door through which results reach ``shareable/``.

Each function here copies the fields that it knows into a new summary, so that a field without a
rule stays out. The report and the figures are drawn from that summary and from nothing else.
"""

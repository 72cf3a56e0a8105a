"""Results as figures and HTML.

`disclosure` turns results into a summary that is safe to send. `page` and `figures` draw from that
summary alone. Only `explorer` sees single patients.
"""

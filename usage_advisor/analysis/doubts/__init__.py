"""Doubts. A cut needs a complete account of every day, word and object, and what is unexplained is a doubt.

`doubt` has the record, `search` finds them all, and each other module finds one family.
"""

"""The result out: the advice document, and its renderings. Nothing here computes advice."""

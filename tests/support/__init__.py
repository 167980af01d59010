"""What the tests share: a server seen from outside, and builders for what producers send."""

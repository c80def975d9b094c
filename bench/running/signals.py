from bench.signals import unwinding_on_signals

__all__ = ["unwinding_on_signals"]

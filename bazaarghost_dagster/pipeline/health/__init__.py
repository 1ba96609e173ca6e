"""What the operator sees: figures, alerts, the console and the doctor."""

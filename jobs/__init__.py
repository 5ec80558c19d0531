"""Whole tasks, written once for the command, Airflow and your own programs."""

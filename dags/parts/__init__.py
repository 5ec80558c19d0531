"""What the DAGs share, and the Airflow plugin that shows reports."""

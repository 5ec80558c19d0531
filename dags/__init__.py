"""Airflow DAGs. Point the DAGs folder of Airflow here."""

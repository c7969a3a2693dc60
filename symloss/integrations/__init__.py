"""Scoring data, and adapters for scikit-learn, XGBoost and LightGBM."""

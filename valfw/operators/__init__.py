"""Operators"""

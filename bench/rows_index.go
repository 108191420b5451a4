package main

var indexRows = []row{}
